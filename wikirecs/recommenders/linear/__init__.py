"""Linear item-item models, fitted by ridge regression."""
