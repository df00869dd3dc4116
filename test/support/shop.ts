import { range, sum } from "es-toolkit/math";
import { csv, type Dice, dice, type Row } from "./competitions.js";

export const day = (offset: number): string => new Date(Date.UTC(2023, 0, 1 + offset)).toISOString().slice(0, 10);

export interface Purchase {
  customer: number;
  /** In days, as is a customer's `asOf`. */
  on: number;
  kind: string;
  cost: number;
}

/** A database of customers, their orders, the orders' items and the items' products. Each table has a plain `id`. */
export function shop(label: (own: Purchase[], asOf: number, random: Dice) => boolean, size = 600, seed = 1) {
  const random = dice(seed);
  const products = range(40).map((id) => ({
    id: id + 1,
    kind: ["tea", "soap", "wine", "toys"][id % 4] ?? "",
    price: 1.5 + id,
  }));
  const [orders, items, purchases] = [[], [], []] as [Row[], Row[], Purchase[]];
  const customers = range(size).map((index) => {
    const [customer, asOf] = [index + 1, 300 + random.whole(200)];
    for (const _ of range(2 + random.whole(12))) {
      const on = random.whole(700);
      const order = orders.push({
        id: orders.length + 1,
        customer_id: customer,
        placed: day(on),
        shipping: random.whole(900) / 100,
      });
      for (const _ of range(1 + random.whole(3))) {
        const [product, quantity] = [random.pick(products), 1 + random.whole(4)];
        items.push({ id: items.length + 1, order_id: order, product_id: product.id, quantity });
        purchases.push({ customer, on, kind: product.kind, cost: quantity * product.price });
      }
    }
    const own = purchases.filter((each) => each.customer === customer);
    return {
      id: customer,
      as_of: day(asOf),
      age: 18 + random.whole(60),
      churned: Number(label(own, asOf, random)),
      asOf,
    };
  });
  const rows = customers.map(({ asOf: _, ...row }) => row);
  const files = {
    "customers.csv": csv(rows),
    "orders.csv": csv(orders),
    "items.csv": csv(items),
    "products.csv": csv(products),
  };
  return { files, customers, purchases };
}

export const spent = (purchases: readonly Purchase[]): number => sum(purchases.map(({ cost }) => cost));
