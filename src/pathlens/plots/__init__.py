"""Figures, and the values behind them, for the docks, the command line and reports. No Qt."""
