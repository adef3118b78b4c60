//! Which definition each name stands for once modules are linked, by the rules of the PTX manual's linking directives.

#[path = "support/invariants.rs"]
mod invariants;

use gpusim_ir::*;

/// Each module's own text starts on its line 2.
fn linked(texts: &[&str]) -> Result<Module, LinkError> {
    let parse = |text| gpusim_ptx::parse(format!(".version 8.4 .target sm_90 .address_size 64\n{text}").as_bytes());
    let modules: Vec<_> = texts.iter().map(|text| parse(text).unwrap()).collect();
    link(&Vec::from_iter(&modules)).inspect(invariants::check)
}

/// What the kernel `k` names, in order.
fn uses(module: &Module) -> Vec<Symbol> {
    let (id, _) = module.kernels().find(|(_, kernel)| kernel.name == "k").unwrap();
    module.uses_in(Symbol::Function(id)).map(|(symbol, _)| symbol).collect()
}

fn place(module: usize, line: u32) -> LinkPlace {
    LinkPlace { module, line }
}

const LOADS_X: &str = ".entry k() { .reg .u32 r; ld.global.u32 r, [x]; }";
const CALLS_F: &str = ".extern .func f(); .entry k() { call f; }";

/// The variable that the first module's kernel loads, which must be the only one.
fn chosen_x(declaration: &str, others: &[&str]) -> Variable {
    let module = linked(&[&[&*format!("{declaration} {LOADS_X}")], others].concat()).unwrap();
    assert_eq!((uses(&module), module.variables.len()), (vec![Symbol::Variable(VariableId(0))], 1));
    assert!(module.defines(uses(&module)[0]));
    module.variables[0].clone()
}

#[test]
fn a_visible_definition_wins_and_else_the_first_weak_one() {
    let weak = [".weak .global .u32 x = 1;", ".weak .global .u32 x = 2;"];
    assert_eq!(chosen_x(".extern .global .u32 x;", &weak).initial[0], 1);
    assert_eq!(chosen_x(weak[0], &[".visible .global .u32 x = 3;", weak[1]]).initial[0], 3);
    assert_eq!(chosen_x(".common .global .u32 x;", &[".visible .global .u32 x = 3;"]).initial[0], 3);
    assert_eq!(chosen_x(".extern .global .u32 x[];", &[".visible .global .u32 x[5];"]).bytes, 20);
}

#[test]
fn common_variables_become_the_largest_with_the_strictest_alignment() {
    let x =
        chosen_x(".common .global .align 64 .u32 x[2];", &[".common .global .u32 x[8];", ".common .global .u32 x;"]);
    assert_eq!((x.bytes, x.align), (32, 64));
    assert_eq!(chosen_x(".common .global .u32 x;", &[".common .global .u32 x = 9;"]).initial[0], 9);
}

#[test]
fn a_weak_function_that_loses_goes_with_its_variables_and_its_uses() {
    let loser = ".extern .func absent(); .weak .entry k(.param .u32 n) { .shared .u32 tile[8]; call absent; }";
    let module = linked(&[loser, ".visible .entry k(.param .u32 count) { ret; }"]).unwrap();
    assert_eq!(module.kernels().count(), 1);
    assert_eq!(Vec::from_iter(module.variables.iter().map(|variable| &variable.name)), ["count"]);
    assert_eq!(module.variables[0].owner, module.kernels().map(|(id, _)| id).next());
}

#[test]
fn local_names_stay_apart_and_an_export_keeps_its_name() {
    let own = format!(".global .u32 x = 1; {LOADS_X}");
    let module = linked(&[&own, ".visible .global .u32 x = 2;", ".global .u32 x = 3;"]).unwrap();
    let values: Vec<_> = module.variables.iter().map(|variable| (&*variable.name, variable.initial[0])).collect();
    assert_eq!(values, [("x$0", 1), ("x", 2), ("x$2", 3)]);
    assert_eq!(uses(&module), [Symbol::Variable(VariableId(0))]);
}

#[test]
fn an_exported_alias_stands_for_its_function() {
    let module = linked(&[CALLS_F, ".func g() { ret; } .visible .func f(); .alias f, g;"]).unwrap();
    assert_eq!(module.name_of(uses(&module)[0]), "g");
}

#[test]
fn a_function_may_have_its_address_taken_in_another_module() {
    let module = linked(&[".extern .func f(); .global .u64 table = f;", ".visible .func f() { ret; }"]).unwrap();
    let [taken] = module.address_taken[..] else { panic!("{:?}", module.address_taken) };
    assert_eq!(
        (&*module.function(taken).name, module.variables[0].relocations[0].target),
        ("f", Symbol::Function(taken))
    );
}

#[test]
fn the_driver_and_the_launch_provide_what_no_module_defines() {
    let text = ".extern .func free(.param .b64 p); .extern .func cudaDeviceSynchronize(); .extern .shared .b8 area[];
        .entry k() { .reg .u32 r; .param .b64 p; ld.shared.u32 r, [area]; call free, (p); call cudaDeviceSynchronize; }";
    let module = linked(&[text, ".extern .shared .b8 area[];"]).unwrap();
    let undefined = uses(&module).into_iter().filter(|&symbol| !module.defines(symbol));
    assert_eq!(
        Vec::from_iter(undefined.map(|symbol| module.name_of(symbol))),
        ["area", "free", "cudaDeviceSynchronize"]
    );
}

#[test]
fn lines_run_on_and_source_files_and_textures_are_merged() {
    let first = ".file 1 \"a.cu\" .file 2 \"both.h\"\n.global .texref a; .global .texref both;\n\n\n";
    let second = ".file 1 \"both.h\" .global .texref both; .entry k() { .reg .u32 r; .loc 1 7 0
        tex.1d.v4.u32.s32 {r, r, r, r}, [both, {0}]; }";
    let module = linked(&[first, second]).unwrap();
    let fetch = &module.functions[0].body.as_ref().unwrap().instructions[0];
    let (Op::Texture(texture), Some(source)) = (&fetch.op, fetch.position.source) else { panic!("{fetch:?}") };
    assert_eq!((fetch.position.line, module.line_count), (3 + 3, 3 + 3));
    assert_eq!((&*module.source_files[&source.file], source.line, module.source_files.len()), ("both.h", 7, 2));
    assert_eq!((texture.reference, &module.textures[..]), (Some(TextureId(1)), &["a", "both"].map(String::from)[..]));
}

#[test]
fn a_use_needs_an_exported_definition() {
    let undefined = |name: &str, used| Err(LinkError::Undefined { name: name.into(), used });
    assert_eq!(linked(&[".func f() { ret; }", CALLS_F]), undefined("f", place(1, 2)));
    assert_eq!(linked(&[&format!(".extern .global .u32 x;\n{LOADS_X}")]), undefined("x", place(0, 3)));
    assert_eq!(linked(&[".extern .global .u32 x;\n\n.global .u64 p = x;"]), undefined("x", place(0, 4)));
    assert!(linked(&[".extern .func unused(); .extern .global .u32 x;"]).is_ok());
}

#[test]
fn two_visible_definitions_are_refused() {
    for text in [".visible .func f() { ret; }", ".visible .global .u32 f;", ".visible .entry f() { ret; }"] {
        let twice = LinkError::DefinedTwice { name: "f".into(), first: place(0, 2), second: place(1, 3) };
        assert_eq!(linked(&[text, &format!("\n{text}")]), Err(twice));
    }
}

#[test]
fn a_declaration_must_match_its_definition() {
    let spaces = Mismatch::Space { declared: Space::Const, defined: Space::Global };
    for (declaration, definition, mismatch) in [
        (".extern .func f();", ".visible .global .u32 f;", Mismatch::Kind),
        (".extern .func f();", ".visible .entry f() { ret; }", Mismatch::Kind),
        (".extern .const .u32 f;", ".visible .global .u32 f;", spaces),
        (".extern .global .u32 f;", ".visible .global .u64 f;", Mismatch::Size { declared: 4, defined: 8 }),
        (".common .global .u64 f;", ".visible .global .u32 f;", Mismatch::Size { declared: 8, defined: 4 }),
        (".extern .func f(.param .b32 a);", ".visible .func f(.param .b64 a) { ret; }", Mismatch::Signature),
        (".extern .func f(.param .b32 a);", ".visible .func f(.reg .b32 a) { ret; }", Mismatch::Signature),
        (".weak .func (.param .b32 r) f() { ret; }", ".visible .func f() { ret; }", Mismatch::Signature),
    ] {
        let error = LinkError::Mismatched { name: "f".into(), mismatch, declared: place(0, 2), defined: place(1, 2) };
        assert_eq!(linked(&[declaration, definition]), Err(error));
    }
}

#[test]
fn modules_must_agree_on_addresses_and_doubles_and_the_newest_target_holds() {
    let parse = |text: &str| gpusim_ptx::parse(text.as_bytes()).unwrap();
    let old = parse(".version 2.0 .target sm_20 .address_size 64");
    let new = parse(".version 8.7 .target sm_100 .address_size 64");
    let module = link(&[&new, &old]).unwrap();
    assert_eq!((module.version, module.target.as_deref()), (Some((8, 7)), Some("sm_100")));
    let narrow = parse(".version 2.0 .target sm_20 .address_size 32");
    assert_eq!(link(&[&old, &new, &narrow]), Err(LinkError::AddressSize { module: 2 }));
    let demoting = parse(".version 2.0 .target sm_10, map_f64_to_f32 .address_size 64");
    assert_eq!(link(&[&old, &demoting]), Err(LinkError::DoublePrecision { module: 1 }));
    assert_eq!(link(&[]), Err(LinkError::NoModules));
}
