//! Weights as a consumer can take them.

use serde::Serializer;

pub(super) const MOST_WEIGHT: f64 = 1_000_000.0;

/// Whole weights of at most `most`, in the same proportions. Those that already are stay as they
/// are, and one above zero never becomes zero.
pub fn fit(weights: &[f64], most: u32) -> Vec<u32> {
    let fits = |weight: &f64| weight.fract() == 0.0 && *weight <= f64::from(most);
    if weights.iter().all(fits) {
        return weights.iter().map(|weight| *weight as u32).collect();
    }
    stretch(weights, most)
}

/// The same, where the largest becomes `most` in any case.
pub fn stretch(weights: &[f64], most: u32) -> Vec<u32> {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let scale = |weight: &f64| {
        if *weight > 0.0 {
            ((weight / largest * f64::from(most)).round() as u32).max(1)
        } else {
            0
        }
    };
    weights.iter().map(scale).collect()
}

/// Writes `30` and not `30.0`, which readers that expect an integer would refuse.
pub(super) fn whole_if_possible<S: Serializer>(number: &f64, to: S) -> Result<S::Ok, S::Error> {
    if number.fract() == 0.0 {
        to.serialize_u64(*number as u64)
    } else {
        to.serialize_f64(*number)
    }
}
