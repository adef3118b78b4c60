//! Every form of instruction gives what a GPU gives, on edge and random operands.

mod assembled;
mod compare;
mod joined;
mod kernel;
#[cfg(feature = "hardware")]
mod live;
mod recording;

use std::sync::LazyLock;

use gpusim::{Config, Ptx};

use self::recording::{Answers, Form, Recording};
use crate::support::{PTX_HEADER, assert_all_agree, in_parallel};

static CONFIG: LazyLock<Config> = LazyLock::new(|| Config::load_with("sm_90", &["sms=2"]).unwrap());

#[test]
fn every_form_gives_what_an_h100_gave() {
    let recording = Recording::read();
    assert_all_agree(in_parallel(&recording.forms, |form| check(&recording, form, 0, &form.answers)));
}

fn check(recording: &Recording, form: &Form, seed: u64, theirs: &Answers) -> Result<(), String> {
    let simulate = || -> Result<(), Box<dyn std::error::Error>> {
        let ptx = Ptx::parse("form", format!("{PTX_HEADER}{}", form.kernel("k")))?;
        let (memory, _) = form
            .job(recording, seed)
            .simulate((ptx, "k"), &CONFIG, &Default::default(), |launch| launch.functional(true))?;
        Ok(form.compare(&form.answers_in(&memory), theirs, &recording.draw(form, seed))?)
    };
    simulate().map_err(|why| format!("{} {} (seed {seed}): {why}", form.text, form.texture.join(" ")))
}
