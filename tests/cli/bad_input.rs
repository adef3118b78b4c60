//! Mistakes and faults: their messages and exit codes.

use crate::support::{Folder, Run};

const COPY: &str = "run kernels.ptx --kernel copy --grid 1 --block 32";
const HEADER: &str = ".version 8.0\n.target sm_90\n.address_size 64\n";

#[test]
fn a_ptx_error_shows_its_place_and_line() {
    let folder = Folder::new();
    folder.write("k.ptx", format!("{HEADER}.entry k() {{\n  bra NOWHERE;\n}}"));
    folder.run("run k.ptx").exits(2).says(&["k.ptx:5:7:", "5 |   bra NOWHERE;"]);
    folder.run("run missing.ptx").exits(2).says(&["cannot read missing.ptx"]);
    folder.write("k.cubin", b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\xbe\0");
    folder.run("inspect k.cubin").exits(2).says(&["k.cubin is machine code, which cannot be read", "nvdisasm"]);
}

#[test]
fn an_unsupported_instruction_stops_only_its_kernel() {
    let folder = Folder::new();
    folder.write(
        "k.ptx",
        format!("{HEADER}.entry good() {{ ret; }}\n.entry bad() {{\ntcgen05.fence::before_thread_sync;\n}}"),
    );
    folder.ok("run k.ptx --kernel good");
    folder.run("run k.ptx --kernel bad").exits(2).says(&["k.ptx:6:1:", "6 | tcgen05.fence::before_thread_sync;"]);
    folder.ok("inspect k.ptx").shows(&["good()", "bad cannot run", "tcgen05"]);
}

#[test]
fn wrong_arguments_are_explained() {
    let folder = Folder::new();
    let whole = folder.read("c_order.npy");
    folder.write("short.npy", &whole[..whole.len() - 1]);
    for (arguments, message) in [
        ("-a zeros:i32:32", "takes 2 arguments, but got 1\n  its signature is copy(u64, u64)"),
        ("-a zeros:i32:32 -a i32:1", "parameter 1 takes 8 bytes, but its argument has 4\n  its signature is copy("),
        ("-a 5 -a arg0", "a scalar needs its type, as in i32:5"),
        ("-a c_order.npy -a arg0", "a file needs an @"),
        ("-a zero:i32:32 -a arg0", "did you mean `zeros`?"),
        ("-a @short.npy -a arg0", "short.npy: it is cut short"),
        ("-a @kernels.ptx -a arg0", "not a .npy file"),
        ("-a zeros:i32:32 -a arg0+129", "past the 128 bytes"),
        ("-a zeros:i32:32 -a u64:0 --print 1", "argument 1 is not a buffer"),
        ("-a zeros:i32:32 -a arg0 --print 0:0..33", "elements are 0..32"),
        ("-a zeros:i32:32 -a arg0 --dump kernels.ptx", "--dump takes a folder"),
        ("-a zeros:i32:1G -a arg0 --config sm_10", "`arg0` needs 4 GB, but only 768.0 MB"),
        ("-a zeros:i32:32G -a arg0", "`arg0` needs 128 GB"),
        ("-a zeros:i32:32 -a arg0 --carveout 50", "not in percent"),
        ("-a zeros:i32:32 -a arg0 --threads 0", "at least 1"),
    ] {
        folder.run(&format!("{COPY} {arguments}")).exits(2).says(&[message]);
    }
}

#[test]
fn a_launch_that_cannot_fit_names_the_limit() {
    let folder = Folder::new();
    let shared = format!("{COPY} -a zeros:i32:32 -a arg0 --config sm_10 --shared 96KB");
    folder.run(&shared).exits(2).says(&["96 KB", "16 KB"]);
    folder.run("run saxpy.ptx --block 2048").exits(2).says(&["2048", "at most 1024"]);
    folder.run("run kernels.ptx -k copy --grid 1G").exits(2).says(&["at most 16,777,216 threads"]);
    folder.run("run saxpy.ptx --grid 0").exits(2).says(&["a size is from 1"]);
    let local = "run kernels.ptx -k big_local --grid 1 --block 1 -a zeros:i32:2 --config sm_20";
    folder.run(local).exits(2).says(&["1536 threads", "15 SMs", "DRAM"]);
}

#[test]
fn a_fault_shows_its_line_and_writes_no_outputs() {
    let folder = Folder::new();
    let launch = format!("{COPY} -a zeros:i32:31 -a zeros:i32:32 --dump .");
    let run = folder.run(&format!("{launch} --json")).exits(3).says(&["arg0", "thread (31,0,0)", "| st.global.u32"]);
    assert!(run.stdout.is_empty() && !folder.path("arg0.npy").exists());
    folder.ok(&format!("{launch} --keep-going")).says(&["warning:", "arg0"]);
}

#[test]
fn what_a_kernel_printed_survives_its_fault() {
    Folder::new().run("run kernels.ptx -k greet --grid 1 --block 1 -a u64:0").exits(3).shows(&["thread 0\n"]);
}

#[test]
fn an_endless_loop_meets_the_instruction_limit() {
    let launch = "run kernels.ptx -k count_forever --grid 1 --block 1 -a zeros:u64:1 --max-instructions 5000";
    Folder::new().run(launch).exits(3).says(&["5000", "--max-instructions"]);
}

#[test]
fn races_are_found_only_when_asked_for() {
    let (folder, launch) = (Folder::new(), "run kernels.ptx -k race --grid 1 --block 64 -a zeros:i32:64");
    // Volatile accesses, which keep the compiler from removing the load, are never races.
    folder.write("kernels.ptx", String::from_utf8(folder.read("kernels.ptx")).unwrap().replace(".volatile", ""));
    folder.ok(launch);
    folder.run(&format!("{launch} --check")).exits(3).says(&["race in shared memory"]);
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(Folder::new().command(&format!("{COPY} -a zeros:i32:32 -a arg0")).stdout(writer)).exits(0);
    assert_eq!(run.stderr, "");
}

#[test]
fn a_fault_names_a_variable_as_the_source_does() {
    let folder = Folder::new();
    let body = ".shared .u32 _ZZ1kE1s[4]; st.shared.u32 [_ZZ1kE1s+16], 1;";
    folder.write("k.ptx", format!("{HEADER}.entry k() {{ {body} }}"));
    folder.run("run k.ptx --grid 1 --block 1").exits(3).says(&["`k::s`"]);
}

#[test]
fn a_fault_from_missing_generic_addressing_is_not_blamed_on_the_guess() {
    let folder = Folder::new();
    let body = ".shared .u32 s[4]; .reg .u64 %a, %p; ld.param.u64 %a, [out]; cvta.shared.u64 %p, s;
        st.volatile.global.u64 [%a], %p; ld.volatile.global.u64 %p, [%a]; st.u32 [%p], 1;";
    folder.write("k.ptx", format!("{HEADER}.entry k(.param .u64 out) {{ {body} }}"));
    folder.ok("run k.ptx --config sm_20");
    let run =
        folder.run("run k.ptx --config sm_13").exits(3).says(&["assuming global memory", "error: a shared address"]);
    assert!(!run.stderr.contains("guess"), "{}", run.stderr);
}

#[test]
fn an_output_replaces_no_input_and_no_other_output() {
    let folder = Folder::new();
    folder.write("old.json", folder.ok("run saxpy.ptx --json").stdout);
    folder.write("module", folder.read("saxpy.ptx"));
    for flag in ["--html", "--timeline", "--trace"] {
        for file in ["module", "saxpy.ptx", "saxpy.cu", "saxpy.ron", "./old.json"] {
            let before = folder.read(file);
            folder
                .run(&format!("run module --launch saxpy.ron --baseline old.json {flag} {file}"))
                .exits(2)
                .says(&[file.trim_start_matches("./")]);
            assert_eq!(folder.read(file), before);
        }
    }
    folder.run("compare saxpy.ron -c sm_20 -c sm_35 --html saxpy.ron").exits(2).says(&["would overwrite saxpy.ron"]);
    folder.run("run saxpy.ptx --html out --trace ./out").exits(2).says(&["--trace writes there too"]);
    folder.run("run saxpy.trace").exits(2).says(&["gpusim replay"]);
}
