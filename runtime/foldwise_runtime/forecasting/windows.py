"""What a global model is told of a series' past: all relative to a plain forecast, in the series' own scale."""

from dataclasses import dataclass

import numpy as np

from foldwise_runtime.forecasting.panel import Panel
from foldwise_runtime.forecasting.seasons import (
    TINY,
    Seasons,
    changes,
    fading_line,
    fading_mean,
    filled,
    in_past,
    lengths,
    logged,
    unlogged,
)
from foldwise_runtime.series import Series
from foldwise_runtime.tables import Array

LEVEL_RATES = (0.6, 0.3, 0.12, 0.04, 0.01)
LINE_RATES = (0.3, 0.12, 0.04, 0.0)
PATTERN_RATES = (0.0, 0.25, 0.6)
RECENT_LAGS = 3
SEASONAL_LAGS = 3
LONG_LAGS = 2
BLOCK_CELLS = 400_000


def window_steps(layout: Series) -> int:
    return max(40, layout.season * int(np.clip(200 // layout.season, 3, 12)))


def reach_of(layout: Series) -> int:
    return max(window_steps(layout), (LONG_LAGS + 1) * max(layout.seasons[1:], default=0))


@dataclass(frozen=True)
class Described:
    """For each of some forecasts: its features, and what turns an answer in their terms into the series' own."""

    features: dict[str, Array]
    plain: Array
    scale: Array
    is_logged: Array

    def answers(self, values: Array) -> Array:
        return np.asarray(
            (np.where(self.is_logged, np.log(np.maximum(values, TINY)), values) - self.plain) / self.scale
        )

    def values(self, answers: Array) -> Array:
        return unlogged(self.plain + self.scale * answers, self.is_logged)

    @property
    def units(self) -> Array:
        """What an error of 1 in an answer is in the series."""
        return np.asarray(self.scale * unlogged(self.plain, self.is_logged) ** self.is_logged)


@dataclass(frozen=True)
class Windows:
    """Forecasts to describe. Each is `steps` on from a window, which ends in a column of one of a panel's series."""

    series: Array
    ends: Array
    # For each forecast, in rising order.
    windows: Array
    steps: Array

    def describe(self, panel: Panel, layout: Series, in_logs: bool) -> Described:
        width = min(window_steps(layout), panel.target.shape[1])
        target, size, parts = filled(panel.target, layout.season), max(1, BLOCK_CELLS // width), []
        for start in range(0, len(self.series), size):
            own, rows = slice(start, start + size), slice(*np.searchsorted(self.windows, [start, start + size]))
            block = Windows(self.series[own], self.ends[own], self.windows[rows] - start, self.steps[rows])
            parts.append(block._describe(target, panel.values[1:], width, layout, in_logs))
        features = {name: np.concatenate([part.features[name] for part in parts]) for name in parts[0].features}
        rest = (np.concatenate([getattr(part, name) for part in parts]) for name in ("plain", "scale", "is_logged"))
        return Described(features, *rest)

    def _cut(self, values: Array, width: int, back: int = 0) -> Array:
        columns = self.ends[:, None] - back + np.arange(1 - width, 1)
        return np.where(columns >= 0, values[self.series[:, None], np.maximum(columns, 0)], np.nan)

    def _describe(self, target: Array, others: Array, width: int, layout: Series, in_logs: bool) -> Described:
        season, own, steps = layout.season, self.windows, self.steps
        raw = self._cut(target, max(width, RECENT_LAGS + 1))
        past, is_logged = logged(raw) if in_logs else (raw, np.zeros(len(raw), bool))
        seasons = Seasons.of(past, season)
        patterns = [seasons.pattern(rate) for rate in PATTERN_RATES]
        adjusted = past - in_past(patterns[1], past.shape[1])
        moves = changes(adjusted, 1)
        levels, lines = (
            [fading_mean(adjusted, rate) for rate in LEVEL_RATES],
            [fading_line(adjusted, rate) for rate in LINE_RATES],
        )
        size = np.where(is_logged, 1, fading_mean(np.abs(past), 0.04))
        noise = np.nan_to_num(fading_mean(np.abs(moves), 0.03))
        scale = noise + 1e-3 * size + TINY
        phases, trend = (steps - 1) % season, lines[-1][1]
        seasonal = patterns[1][own, phases]
        level = (levels[0] + 0.5 * trend)[own] + 0.5 * trend[own] * steps
        # Errors grow with the step, and trees would otherwise have to learn that of every feature anew.
        row_scale = scale[own] * steps**0.3

        def in_scale(values: Array) -> Array:
            return np.asarray((values - level) / row_scale)

        deviations = moves - np.nan_to_num(fading_mean(moves, 0))[:, None]
        variance = fading_mean(deviations**2, 0.01) + TINY**2
        of_window = {
            "length": lengths(raw),
            "seasonality": seasons.strength,
            "seasonal_size": np.abs(patterns[1]).mean(axis=1) / scale,
            "noise": noise / (size + TINY),
            "recent_noise": fading_mean(np.abs(moves), 0.25) / scale,
            "spread": fading_mean(np.abs(adjusted - levels[-1][:, None]), 0.01) / scale,
            "persistence": fading_mean(deviations[:, 1:] * deviations[:, :-1], 0.01) / variance,
            "spikiness": np.sqrt(variance) / scale,
            "rises": fading_mean(np.sign(moves), 0.05),
            "zeros": fading_mean(np.where(np.isnan(raw), np.nan, raw == 0), 0.05),
        }
        features = {"step": steps, "to_zero": np.where(is_logged[own], np.nan, in_scale(-seasonal))}
        features |= {name: values[own] for name, values in of_window.items()}
        features |= {f"lag_{lag}": in_scale(adjusted[own, -lag]) for lag in range(1, RECENT_LAGS + 1)}
        features |= {f"level_{index}": in_scale(each[own]) for index, each in enumerate(levels)}
        features |= {
            f"line_{index}": in_scale(end[own] + slope[own] * steps) for index, (end, slope) in enumerate(lines)
        }
        features |= {f"slope_{index}": slope[own] * steps / row_scale for index, (_, slope) in enumerate(lines)}
        features["drift"] = fading_mean(moves, 0.02)[own] * steps / row_scale
        if season > 1:
            features["seasonal"] = seasonal / row_scale
            features["seasonal_now"] = patterns[1][own, -1] / row_scale
            features |= {f"pattern_{index}": (patterns[index][own, phases] - seasonal) / row_scale for index in (0, 2)}
        for cycle, length in enumerate(layout.seasons):
            for back in range(1, 1 + (LONG_LAGS if cycle else SEASONAL_LAGS)):
                # The same phase, so many cycles before: as it was, and moved by what has changed since.
                lags = length * (back + (steps - 1) // length)
                then = self._lagged(target, lags - steps, is_logged)
                since = past[own, -1] - self._lagged(target, lags, is_logged)
                lasting = np.nan_to_num(
                    self._level(target, 0, season, is_logged) - self._level(target, length * back, season, is_logged)
                )
                features[f"season_{cycle}_{back}"] = in_scale(then - seasonal)
                features[f"season_{cycle}_{back}_from_last"] = in_scale(then + since - seasonal)
                features[f"season_{cycle}_{back}_from_level"] = in_scale(
                    then + lasting[own] * lags / (length * back) - seasonal
                )
        for index, channel in enumerate(others):
            recent = self._cut(channel, min(width, 4 * max(season, 7)))
            usual = fading_mean(recent, 0.05)
            features[f"usual_{index}"] = usual[own]
            features[f"latest_{index}"] = (
                (fading_mean(recent, 0.6) - usual) / (fading_mean(np.abs(recent), 0) + TINY)
            )[own]
        features = {name: values.astype(np.float32) for name, values in features.items()}
        return Described(features, level + seasonal, row_scale, is_logged[own])

    def _lagged(self, target: Array, lags: Array, is_logged: Array) -> Array:
        """For each forecast, the value so many steps before its window's end."""
        columns = self.ends[self.windows] - lags
        values = np.where(columns >= 0, target[self.series[self.windows], np.maximum(columns, 0)], np.nan)
        return _as_window(values, is_logged[self.windows])

    def _level(self, target: Array, back: int, season: int, is_logged: Array) -> Array:
        """For each window, the mean of the season that ended so many steps before it did."""
        return np.asarray(_as_window(self._cut(target, season, back), is_logged[:, None]).mean(axis=1))


def _as_window(values: Array, is_logged: Array) -> Array:
    return np.where(is_logged, np.log(np.where(values > 0, values, np.nan)), values)
