//! Fitting `constant + factor · n^power · log2(n)^logs` to a time at several sizes, as Extra-P does.
//!
//! Many such terms fit five noisy points about as well. So each has a price, and a rarer one must
//! fit better by that much.

use skewline_text::units::duration;

/// Fewer cannot tell the terms apart.
pub const LEAST_SIZES: usize = 5;
/// No two runs agree more closely than this.
const LEAST_NOISE: f64 = 0.03;
/// In units of the squared error: of a parameter, of a rare term, and of a model that is still plausible.
const PARAMETER: f64 = 5.0;
const RARITY: f64 = 6.0;
const DOUBT: f64 = 6.0;

/// Each with its name, its power, its logarithms, and whether it is common.
const TERMS: [(&str, f64, i32, bool); 15] = [
    ("/ n", -1.0, 0, true),
    ("log n / n", -1.0, 1, false),
    ("/ n^(2/3)", -2.0 / 3.0, 0, false),
    ("/ n^(1/2)", -0.5, 0, false),
    ("/ n^(1/3)", -1.0 / 3.0, 0, false),
    ("log n", 0.0, 1, true),
    ("log² n", 0.0, 2, false),
    ("n^(1/3)", 1.0 / 3.0, 0, false),
    ("n^(1/2)", 0.5, 0, false),
    ("n", 1.0, 0, true),
    ("n log n", 1.0, 1, true),
    ("n^(3/2)", 1.5, 0, false),
    ("n²", 2.0, 0, true),
    ("n² log n", 2.0, 1, false),
    ("n³", 3.0, 0, false),
];

#[derive(Clone, Copy)]
struct Fit {
    constant_ns: f64,
    /// An index of the terms, and its factor.
    term: Option<(usize, f64)>,
}

fn term_at(index: usize, size: f64) -> f64 {
    size.powf(TERMS[index].1) * size.log2().powi(TERMS[index].2)
}

impl Fit {
    fn at(&self, size: f64) -> f64 {
        self.constant_ns + self.term.map_or(0.0, |(index, factor)| factor * term_at(index, size))
    }

    fn price(&self) -> f64 {
        let term = self
            .term
            .map_or(0.0, |(index, _)| PARAMETER + if TERMS[index].3 { 2.0 } else { 2.0 + RARITY });
        term + if self.constant_ns > 0.0 { PARAMETER } else { 0.0 }
    }
}

pub struct Model {
    /// The plausible ones, the best first.
    fits: Vec<Fit>,
    noise: f64,
}

impl Model {
    /// Takes sizes and times. Errors count relative to each time.
    pub fn new(points: &[(f64, f64)]) -> Option<Model> {
        let most_ns = points.iter().map(|it| it.1).fold(0.0, f64::max);
        // A time of nothing only means that no sample fell there.
        let weight =
            |ns: f64| if ns > 0.0 { ns.max(most_ns / 1000.0) } else { most_ns / 10.0 }.powi(-2);
        let sum = |value: &dyn Fn(f64, f64) -> f64| {
            points.iter().map(|&(size, ns)| weight(ns) * value(size, ns)).sum::<f64>()
        };
        let (all, times) = (sum(&|_, _| 1.0), sum(&|_, ns| ns));
        let mut fits = vec![Fit { constant_ns: times / all, term: None }];
        for index in 0..TERMS.len() {
            let (terms, squares) = (
                sum(&|size, _| term_at(index, size)),
                sum(&|size, _| term_at(index, size).powi(2)),
            );
            let products = sum(&|size, ns| term_at(index, size) * ns);
            let factor = (all * products - terms * times) / (all * squares - terms * terms);
            fits.push(Fit { constant_ns: 0.0, term: Some((index, products / squares)) });
            fits.push(Fit {
                constant_ns: (times - factor * terms) / all,
                term: Some((index, factor)),
            });
        }
        fits.retain(|fit| fit.constant_ns >= 0.0 && fit.term.is_none_or(|it| it.1 > 0.0));
        let error = |fit: &Fit| sum(&|size, ns| (fit.at(size) - ns).powi(2));
        let noise = (fits.iter().map(error).reduce(f64::min)? / (points.len() as f64 - 3.0))
            .sqrt()
            .max(LEAST_NOISE);
        let score = |fit: &Fit| error(fit) / noise.powi(2) + fit.price();
        fits.sort_by(|first, second| score(first).total_cmp(&score(second)));
        let most = score(&fits[0]) + DOUBT;
        fits.retain(|fit| score(fit) <= most);
        (!fits.is_empty()).then_some(Model { fits, noise })
    }

    pub fn at(&self, size: f64) -> f64 {
        self.fits[0].at(size)
    }

    /// The least and the most that any plausible model gives, with the noise.
    pub fn spread_at(&self, size: f64) -> [f64; 2] {
        let all = || self.fits.iter().map(|fit| fit.at(size));
        [
            all().fold(f64::MAX, f64::min) / (1.0 + 2.0 * self.noise),
            all().fold(0.0, f64::max) * (1.0 + 2.0 * self.noise),
        ]
    }
}

/// Such as `12.0 ms + 1.50 ms · n log n`.
impl std::fmt::Display for Model {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Fit { constant_ns, term } = self.fits[0];
        let constant = (constant_ns > 0.0).then(|| duration(constant_ns.round() as u64));
        let term = term.map(|(index, factor)| {
            let (name, factor) = (TERMS[index].0, duration(factor.round() as u64));
            format!("{factor} {}{name}", if name.starts_with('/') { "" } else { "· " })
        });
        write!(out, "{}", Vec::from_iter(constant.into_iter().chain(term)).join(" + "))
    }
}
