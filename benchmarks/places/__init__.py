"""The catalogue and the crowd forecast, measured."""
