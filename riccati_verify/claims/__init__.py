"""The claims of "Time-Uniform Accuracy of Ensemble Kalman Filters With Localization". Declarations only."""
