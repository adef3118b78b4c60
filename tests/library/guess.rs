//! Guessing a launch for a module that came from bytes.

use gpusim::diagnostic::{Code, Setting};
use gpusim::guess::{Guess, GuessSize, complete};
use gpusim::workload::Dimensions;
use gpusim::{Error, LaunchSettings, RunOptions};

use crate::support::{config, saxpy};

fn guess(given: &LaunchSettings, options: &RunOptions) -> Result<Option<Guess>, Error> {
    complete(given, &config(), &saxpy(0).0.modules()[0], options, GuessSize::Quick)
}

#[test]
fn a_grid_that_had_to_shrink_is_warned_of_with_the_shape_that_faulted() {
    // The kernel is told of 600 elements and given 512, which two blocks of 256 stay within and three do not.
    let mut given = LaunchSettings::default();
    given.args = ["i32:600", "f32:2", "zeros:f32:600", "zeros:f32:512"].map(String::from).into();
    let options = RunOptions::default();
    let guess = guess(&given, &options).unwrap().unwrap();
    assert_eq!(guess.settings.grid, Some(Dimensions([2, 1, 1])));
    assert_eq!(guess.warning.unwrap().hint.unwrap().settings, [Setting::Grid.with(3), Setting::Block.with(256)]);
    assert_eq!(options.progress.status().launch, None);
}

#[test]
fn a_grid_too_large_to_guess_buffers_for_names_the_setting_that_gives_them() {
    let mut given = LaunchSettings::default();
    (given.grid, given.block) = (Some(Dimensions([1 << 20, 1, 1])), Some(Dimensions([256, 1, 1])));
    let refusal = guess(&given, &RunOptions::default()).unwrap_err().diagnostic();
    assert_eq!((refusal.code, refusal.hint.unwrap().settings), (Code::SimulatorLimit, vec![Setting::Arg.into()]));
}

#[test]
fn cancelling_stops_the_search() {
    let options = RunOptions::default();
    options.progress.cancel();
    assert!(matches!(guess(&LaunchSettings::default(), &options), Err(Error::Cancelled)));
}
