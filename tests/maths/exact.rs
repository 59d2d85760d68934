//! Exact cumulative probabilities, each as a function that gives the chance of at most `x`.

use libm::{erfc, lgamma};

pub fn normal(x: f64) -> f64 {
    0.5 * erfc(-x / 2f64.sqrt())
}

pub fn exponential(x: f64) -> f64 {
    -(-x).exp_m1()
}

/// Adds up a series of positive terms. `ratio` takes a term's number, and gives the next over it.
fn series(ratio: impl Fn(f64) -> f64) -> f64 {
    let (mut total, mut term, mut number) = (0.0, 1.0, 0.0);
    while term > 1e-17 * total {
        (total, term, number) = (total + term, term * ratio(number), number + 1.0);
    }
    total
}

pub fn gamma(shape: f64) -> impl Fn(f64) -> f64 {
    move |x| (shape * x.ln() - x - lgamma(shape + 1.0)).exp() * series(|k| x / (shape + k + 1.0))
}

pub fn beta(a: f64, b: f64) -> impl Fn(f64) -> f64 {
    let lower = |a: f64, b: f64, x: f64| {
        let front = a * x.ln() + b * (-x).ln_1p() + lgamma(a + b) - lgamma(a + 1.0) - lgamma(b);
        front.exp() * series(|k| x * (a + b + k) / (a + 1.0 + k))
    };
    move |x| if x < (a + 1.0) / (a + b + 2.0) { lower(a, b, x) } else { 1.0 - lower(b, a, (1.0 - x).max(0.0)) }
}

pub fn student_t(df: f64) -> impl Fn(f64) -> f64 {
    move |t| {
        let tail = 0.5 * beta(0.5 * df, 0.5)(df / (df + t * t));
        if t < 0.0 { tail } else { 1.0 - tail }
    }
}

/// The probabilities of the counts from `first` on, less those too small to matter.
pub struct Counts {
    first: f64,
    probabilities: Vec<f64>,
}

impl Counts {
    /// Works outwards from a likely count. `ratio` takes a count, and gives the next one's probability over its own.
    fn around(likely: f64, ratio: impl Fn(f64) -> f64) -> Self {
        let side = |next: &dyn Fn(f64, f64) -> (f64, f64)| {
            let terms = std::iter::successors(Some((likely, 1.0)), |&(k, term)| Some(next(k, term)));
            Vec::from_iter(terms.take_while(|&(k, term)| k >= 0.0 && term > 1e-30).map(|(_, term)| term))
        };
        let below = side(&|k, term| (k - 1.0, term / ratio(k - 1.0)));
        let above = side(&|k, term| (k + 1.0, term * ratio(k)));
        let total: f64 = below[1..].iter().chain(&above).sum();
        let probabilities = below[1..].iter().rev().chain(&above).map(|term| term / total).collect();
        Self { first: likely + 1.0 - below.len() as f64, probabilities }
    }

    pub fn poisson(mean: f64) -> Self {
        Self::around(mean.floor(), |k| mean / (k + 1.0))
    }

    pub fn binomial(n: f64, p: f64) -> Self {
        Self::around((n * p).round(), |k| (n - k) / (k + 1.0) * p / (1.0 - p))
    }

    pub fn negative_binomial(n: f64, p: f64) -> Self {
        Self::around(((n - 1.0) * (1.0 - p) / p).max(0.0).floor(), |k| (n + k) / (k + 1.0) * (1.0 - p))
    }

    pub fn weighted(weights: &[f64]) -> Self {
        Self { first: 0.0, probabilities: weights.iter().map(|weight| weight / weights.iter().sum::<f64>()).collect() }
    }

    /// The chance of more than `count`, which keeps its digits however small it is.
    pub fn above(&self, count: f64) -> f64 {
        self.probabilities.iter().skip((count + 1.0 - self.first) as usize).sum()
    }

    pub fn cumulative(self) -> impl Fn(f64) -> f64 {
        move |count| self.probabilities.iter().take((count + 1.0 - self.first) as usize).sum()
    }
}
