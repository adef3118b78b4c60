//! The figures that `ptxas -v` prints.

/// Those of a kernel's spill stores and loads.
pub fn spill_bytes(log: &str, kernel: &str) -> Option<[u32; 2]> {
    let line = lines_after(log, kernel).next()?;
    Some([number_before(line, " bytes spill stores")?, number_before(line, " bytes spill loads")?])
}

pub fn registers(log: &str, kernel: &str) -> Option<u32> {
    lines_after(log, kernel).find_map(|line| number_before(line, " registers"))
}

fn lines_after<'a>(log: &'a str, kernel: &str) -> impl Iterator<Item = &'a str> {
    let heading = format!("Function properties for {kernel}");
    log.lines().skip_while(move |line| !line.ends_with(&heading)).skip(1)
}

fn number_before(line: &str, words: &str) -> Option<u32> {
    line.split_once(words)?.0.rsplit(' ').next()?.parse().ok()
}

#[test]
fn a_kernel_is_not_taken_for_one_whose_name_starts_alike() {
    let log = "ptxas info    : Function properties for k2\n    8 bytes stack frame, 4 bytes spill stores, 8 bytes spill loads\n\
               ptxas info    : Used 24 registers, used 0 barriers\n\
               ptxas info    : Function properties for k\n    512 bytes stack frame, 844 bytes spill stores, 1000 bytes spill loads\n\
               ptxas info    : Used 32 registers, used 1 barriers, 512 bytes cumulative stack size\n";
    assert_eq!((spill_bytes(log, "k"), registers(log, "k")), (Some([844, 1000]), Some(32)));
    assert_eq!((spill_bytes(log, "k2"), registers(log, "k3")), (Some([4, 8]), None));
}
