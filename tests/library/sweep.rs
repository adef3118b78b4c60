//! Sweeps of workloads that are in no file.

use gpusim::diagnostic::{Code, Place, Setting};
use gpusim::sweep::{History, PointStatus, Points, Store, Sweep, TableOptions, sweep};
use gpusim::{Error, LaunchSettings, RunOptions};

use crate::support::saxpy;

fn of_launches(launches: usize) -> Sweep {
    Sweep::default().workload("saxpy", saxpy(launches).0).config("sm_20")
}

#[test]
fn each_point_is_a_row_and_an_impossible_one_says_why() {
    let clocks = of_launches(1).vary("clock_mhz=500,1000").vary("block=256,2048");
    let table = sweep(&clocks, None, &TableOptions::default(), &RunOptions::default()).unwrap();
    let statuses = Vec::from_iter(table.rows.iter().map(|row| row.status));
    assert_eq!(statuses, [PointStatus::Finished, PointStatus::CannotLaunch].repeat(2));
    for (row, mhz) in [(&table.rows[0], 500.0), (&table.rows[2], 1000.0)] {
        let [cycles, microseconds] = ["cycles", "microseconds"].map(|field| table.figure(row, field).as_f64().unwrap());
        assert_eq!((microseconds * mhz).round(), cycles);
    }
    assert!(table.rows[1].reason.as_ref().unwrap().contains("1024"), "{:?}", table.rows[1]);
    assert_eq!(table.csv().lines().count(), 5);
}

#[test]
fn a_store_serves_the_same_work_and_no_other() {
    let (folder, options) = (tempfile::tempdir().unwrap(), RunOptions::default());
    let _ = sweep(&of_launches(1).vary("sms=1,2"), Some(folder.path()), &TableOptions::default(), &options).unwrap();
    let store = Store::open(folder.path()).unwrap();
    let counts = |sweep: Sweep| Points::new(&sweep, None, &options).unwrap().stored_and_missing(&store);
    assert_eq!(counts(of_launches(1).vary("sms=1..3")), (2, 1));
    assert_eq!(counts(of_launches(2).vary("sms=1,2")), (0, 2));

    let (mut other_bytes, _) = saxpy(1);
    other_bytes.add_buffer("unused", "ramp:i32:4".parse().unwrap()).unwrap();
    assert_eq!(counts(Sweep::default().workload("saxpy", other_bytes).config("sm_20").vary("sms=1")), (0, 1));
}

#[test]
fn a_point_that_is_cancelled_is_not_stored() {
    let (folder, options) = (tempfile::tempdir().unwrap(), RunOptions::default());
    let (points, store) = (Points::new(&of_launches(1), None, &options).unwrap(), Store::open(folder.path()).unwrap());
    let cancel_at_the_start = |_: &_| {
        options.progress.cancel();
        Ok(())
    };
    assert!(matches!(points.simulate(&store, History::default(), cancel_at_the_start), Err(Error::Cancelled)));
    assert_eq!(points.stored_and_missing(&store), (0, 1));
}

#[test]
fn a_malformed_axis_is_named_as_a_setting() {
    let error = Points::new(&of_launches(1).vary("sms=1,,2"), None, &RunOptions::default()).err().unwrap().diagnostic();
    assert_eq!((error.code, *error.place.unwrap()), (Code::InvalidValue, Place::setting(Setting::Vary, "sms=1,,2")));
}

#[test]
fn a_sweep_with_no_timing_is_refused() {
    let mut options = RunOptions::default();
    options.functional = true;
    let error = sweep(&of_launches(1), None, &TableOptions::default(), &options).unwrap_err().diagnostic();
    assert_eq!(error.code, Code::ConflictingSettings);
    assert_eq!(error.hint.unwrap().settings, [Setting::Functional.into()]);
}

#[test]
fn arguments_for_a_workload_that_has_its_own_are_refused() {
    let mut settings = LaunchSettings::default();
    settings.args = vec!["i32:1".into()];
    let error = Points::new(&of_launches(1).settings(settings), None, &RunOptions::default()).err().unwrap();
    assert_eq!(error.code(), Code::ConflictingSettings);
    assert_eq!(error.diagnostic().hint.unwrap().settings, [Setting::Arg.into()]);
}
