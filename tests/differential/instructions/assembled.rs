//! The same forms as ptxas compiles them, for each generation whose code gpusim reads.

use std::collections::BTreeSet;
use std::process::Command;

use gpusim::{Backend, Config, Ptx};

use super::recording::{Form, Recording};
use crate::support::{PTX_HEADER, assert_all_agree, in_parallel, save};

/// So many share a module, and so one run of the tools.
const FORMS_IN_A_MODULE: usize = 200;

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn every_form_gives_what_an_h100_gave_on_sm_90() {
    let recording = Recording::read();
    assert_all_agree(outcomes(&recording, &Vec::from_iter(&recording.forms), "sm_90"));
}

#[test]
#[ignore = "needs ptxas and nvdisasm"]
fn an_older_chips_forms_give_the_same_or_are_refused() {
    let recording = Recording::read();
    for chip in ["sm_75", "sm_86"] {
        let mut forms = taken_by(chip, &recording);
        // Which lane holds which element of a `wmma` fragment is the chip's own choice, and Turing's is another.
        forms.retain(|form| chip != "sm_75" || !form.text.starts_with("wmma"));
        assert!(2 * forms.len() > recording.forms.len(), "{chip} takes only {}", forms.len());
        let is_refused =
            |outcome: &Result<(), String>| outcome.as_ref().is_err_and(|why| why.contains("cannot be run as ptxas"));
        let (refused, read): (Vec<_>, Vec<_>) = outcomes(&recording, &forms, chip).into_iter().partition(is_refused);
        assert!(refused.len() < forms.len() / 40, "{refused:#?}");
        assert_all_agree(read);
    }
}

fn module(forms: &[&Form]) -> String {
    let kernels = forms.iter().enumerate().map(|(index, form)| form.kernel(&format!("k{index}_")));
    PTX_HEADER.to_owned() + &String::from_iter(kernels)
}

/// ptxas names each line that the chip lacks.
fn taken_by<'a>(chip: &str, recording: &'a Recording) -> Vec<&'a Form> {
    let forms = Vec::from_iter(&recording.forms);
    let text = module(&forms).replace("sm_90", chip);
    let path = save(&format!("forms-{chip}.ptx"), &text);
    let said = Command::new("ptxas")
        .arg(format!("-arch={chip}"))
        .arg(&path)
        .arg("-o")
        .arg(path.with_extension("cubin"))
        .output();
    let errors = String::from_utf8(said.expect("ptxas is on PATH").stderr).unwrap();
    let number = |line: &str| line.split_once(", line ")?.1.split_once("; error")?.0.parse::<usize>().ok();
    let starts =
        Vec::from_iter((1..).zip(text.lines()).filter(|(_, line)| line.starts_with(".entry")).map(|(at, _)| at));
    let lacked: BTreeSet<_> =
        errors.lines().filter_map(number).map(|line| starts.partition_point(|&start| start <= line) - 1).collect();
    forms.into_iter().enumerate().filter(|(index, _)| !lacked.contains(index)).map(|(_, form)| form).collect()
}

fn outcomes(recording: &Recording, forms: &[&Form], chip: &str) -> Vec<Result<(), String>> {
    let config = Config::load_with(chip, &["sms=2"]).unwrap().with_compiler(Backend::Ptxas);
    let outcomes = in_parallel(&Vec::from_iter(forms.chunks(FORMS_IN_A_MODULE)), |forms| {
        let ptx = Ptx::parse("forms", module(forms)).unwrap();
        let check = |(index, form): (usize, &&Form)| {
            let simulate = || -> Result<(), Box<dyn std::error::Error>> {
                let kernel = (ptx.clone(), &format!("k{index}_")[..]);
                let (memory, _) = form
                    .job(recording, 0)
                    .simulate(kernel, &config, &Default::default(), |launch| launch.functional(true))?;
                Ok(form.compare(&form.answers_in(&memory), &form.answers, &recording.draw(form, 0))?)
            };
            simulate().map_err(|why| format!("{chip}: {} {}: {why}", form.text, form.texture.join(" ")))
        };
        Vec::from_iter(forms.iter().enumerate().map(check))
    });
    outcomes.concat()
}
