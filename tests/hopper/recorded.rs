//! Generated maps, descriptors and cluster shapes give the card's bytes.

use gpusim::{Backend, Config, Error, Launch};
use rayon::prelude::*;

use crate::case::{Case, Outcome, recorded};

fn h100(compiler: Backend) -> Config {
    Config::load("sm_90").unwrap().with_compiler(compiler)
}

fn launches() -> impl Iterator<Item = Case> {
    recorded().into_iter().filter(|case| case.ptx.is_some() && case.outcome != Outcome::MapRefused)
}

/// ptxas 13.0 adds packed halves in another block as integers, and the built-in compiler does as the ISA says.
fn is_compiled_right(case: &Case) -> bool {
    !(case.name.ends_with("atomics") && case.ptx.as_ref().is_some_and(|ptx| ptx.contains("f16x2")))
}

fn assert_all_agree(
    cases: impl Iterator<Item = Case>,
    config: &Config,
    with_options: impl Fn(Launch) -> Launch + Sync,
) {
    let difference = |case: &Case| match (case.run(config, &with_options), case.outcome) {
        (Ok((sums, _)), Outcome::Ran) => {
            let wrong = sums.iter().zip(&case.crc32).position(|(&own, card)| card.is_some_and(|card| card != own));
            wrong.map(|buffer| format!("buffer {buffer} differs"))
        }
        (Ok(_), _) => Some("the card faulted".into()),
        (Err(Error::Fault(_)), Outcome::Faulted) => None,
        (Err(error), _) => Some(error.to_string()),
    };
    let outcomes: Vec<_> = Vec::from_iter(cases)
        .into_par_iter()
        .map(|case| difference(&case).map(|why| format!("{}: {why}", case.name)))
        .collect();
    let differences: Vec<_> = outcomes.iter().flatten().cloned().collect();
    assert!(outcomes.len() > 50 && differences.is_empty(), "of {}:\n{}", outcomes.len(), differences.join("\n"));
}

#[test]
fn maps_are_encoded_and_refused_as_by_the_driver() {
    for case in recorded() {
        let expected = (case.outcome != Outcome::MapRefused).then_some(&case.encoded);
        assert_eq!(case.encode_maps().ok().as_ref(), expected, "{}", case.name);
    }
}

#[test]
fn timed_launches_give_the_cards_bytes() {
    assert_all_agree(launches().filter(is_compiled_right), &h100(Backend::Builtin), |launch| launch);
}

#[test]
fn checked_launches_give_them_with_no_finding() {
    assert_all_agree(launches().filter(is_compiled_right), &h100(Backend::Builtin), |launch| {
        launch.functional(true).check(true)
    });
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn assembled_launches_give_them() {
    assert_all_agree(launches(), &h100(Backend::Ptxas), |launch| launch.check(true));
}

#[test]
fn clusters_take_the_same_time_on_any_number_of_threads() {
    let config = h100(Backend::Builtin);
    for case in launches().filter(|case| case.name.starts_with("cluster") || case.name.contains("multicast")) {
        let [one, three] = [1, 3].map(|threads| case.run(&config, |launch| launch.threads(threads)).unwrap());
        assert_eq!((one.0, one.1.timing), (three.0, three.1.timing), "{}", case.name);
    }
}
