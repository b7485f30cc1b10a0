"""What loads scikit-learn, and so is imported only when a direction is fitted."""

from combinator import plugin


class Compass(plugin.Estimator):
    """Predicts a direction in degrees. It takes the settings of `Regressor`."""

    task = "direction"


class CompassReport(plugin.TargetReport):
    def charts(self):
        y, predictions, _ = self.held_out

        def draw(ax):
            ax.scatter(self.kind.decide(predictions), y, s=6)
            ax.set(xlabel="predicted degrees", ylabel="actual degrees")

        reading = "Each dot is a held-out row. The edges meet, since 360 is 0."
        return {"predicted_against_actual": plugin.Chart("Directions", reading, draw)}
