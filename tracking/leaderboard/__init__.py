"""Says which candidate won: the objective, the ranking, groups, and the curves behind them. It only reads."""
