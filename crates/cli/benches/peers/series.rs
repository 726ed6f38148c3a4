//! One value from each round.

pub struct Series(Vec<f64>);

impl Series {
    pub fn of<T>(rounds: &[T], value: impl Fn(&T) -> f64) -> Series {
        Series(rounds.iter().map(value).collect())
    }

    /// Combines two contenders' results within each round.
    pub fn paired<T>(first: &[T], second: &[T], value: impl Fn(&T, &T) -> f64) -> Series {
        Series(first.iter().zip(second).map(|(first, second)| value(first, second)).collect())
    }

    pub fn ratio<T>(above: &[T], below: &[T], value: impl Fn(&T) -> f64) -> Series {
        Series::paired(above, below, |above, below| value(above) / value(below))
    }

    pub fn over(self, below: &Series) -> Series {
        Series::paired(&self.0, &below.0, |above, below| above / below)
    }

    /// Holds the true median with 95% confidence, by the sign test.
    pub fn confidence(&self) -> (f64, f64) {
        let reach = (0.98 / (self.0.len() as f64).sqrt()).min(0.5);
        (self.quantile(0.5 - reach), self.quantile(0.5 + reach))
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The range of the middle half of the rounds, if there were several.
    pub fn quartiles(&self) -> Option<(f64, f64)> {
        (self.0.len() > 1).then(|| (self.quantile(0.25), self.quantile(0.75)))
    }

    fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        let place = share * (sorted.len() - 1) as f64;
        let (below, above) = (sorted[place as usize], sorted[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }
}
