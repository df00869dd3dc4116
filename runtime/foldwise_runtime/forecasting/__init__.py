"""What the forecasting families share. Arrays of series are series by steps, with the latest step last."""
