//! The errors that have been measured for the built-in configs. `tests/validation/documented.rs` measures them again.

use gpusim_arch::config::MeasuredError;

/// For a card, the mean error in cycles over the `unseen` recordings, by ptxas and by the built-in compiler.
const OF_CARDS: [(&str, f64, f64); 1] = [("sm_90", 7.6, 15.2)];

/// The mean error over each board's published figures.
const OF_PUBLISHED_FIGURES: [(&str, f64); 5] =
    [("sm_10+8800_gtx", 13.4), ("sm_13+gtx_280", 9.7), ("sm_20+m2090", 16.3), ("sm_35+k20x", 6.8), ("sm_70+v100", 7.5)];

/// A GPU that is checked through a board of the same chip has that board's.
pub(super) fn measured_error(spec: &str) -> MeasuredError {
    let of_card = OF_CARDS.iter().find(|(card, ..)| *card == spec);
    let of_figures = OF_PUBLISHED_FIGURES.iter().find(|(board, _)| board.starts_with(spec));
    MeasuredError {
        ptxas_percent: of_card.map(|&(_, ptxas, _)| ptxas),
        builtin_percent: of_card.map(|&(.., builtin)| builtin).or(of_figures.map(|&(_, percent)| percent)),
    }
}
