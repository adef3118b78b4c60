//! Scopes, declarations and directives.

#[path = "support/text.rs"]
mod text;

use gpusim_ir::*;
use text::{MODERN, kernel, module};

fn named<'m>(module: &'m Module, name: &str) -> &'m Variable {
    module.variables.iter().find(|variable| variable.name == name).unwrap()
}

#[test]
fn inner_registers_shadow_outer_ones() {
    let body = "mov.b32 r1, 0; mov.b32 r5, 0; { .reg .b64 r<2>; mov.b64 r1, 0; mov.b32 r5, 0; } mov.b32 r1, 0;";
    let function = kernel(MODERN, body);
    let written: Vec<_> = function.body.unwrap().instructions.iter().map(|mov| mov.results[0].unwrap().0).collect();
    assert_eq!(written, [0, 1, 2, 1, 0]);
    assert_eq!(function.registers.len(), 3);
}

#[test]
fn a_branch_goes_to_the_innermost_label_even_if_it_comes_later() {
    let body = kernel(MODERN, "L: bra L; { bra L; bra out; L: } { bra L; } out:").body.unwrap();
    let targets = body.instructions.iter().map(|instruction| match instruction.op {
        Op::Branch(label) => body.labels[label.index()].instruction,
        _ => panic!("not a branch"),
    });
    assert_eq!(targets.collect::<Vec<_>>(), [0, 3, 4, 0]);
}

#[test]
fn nounroll_covers_its_block_or_its_module() {
    let marks = |header: &str, body| -> Vec<bool> {
        kernel(header, body).body.unwrap().labels.iter().map(|label| label.forbids_unrolling).collect()
    };
    assert_eq!(marks(MODERN, "A: ret; B: C: .pragma \"nounroll\"; ret; D:"), [false, true, true, false]);
    assert_eq!(marks(".pragma \"nounroll\";", "A: ret; B:"), [true, true]);
}

#[test]
fn initialisers_are_laid_out_with_their_addresses() {
    let module = module(include_str!("valid/modern.ptx"));
    let words = |values: &[u32]| values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>();
    let grid = named(&module, "grid");
    assert_eq!((grid.bytes, grid.align, &grid.initial), (24, 8, &words(&[1, 2, 0, 64, u32::MAX, 16])));
    assert_eq!(named(&module, "point").initial, words(&[0x3fc0_0000, 0x7fc0_0001]));

    let grid = Symbol::Variable(VariableId(module.variables.iter().position(|other| other == grid).unwrap() as u32));
    let whole = Relocation { offset: 8, address_bytes: 0..8, target: grid, addend: 4, is_generic: true };
    let (pointers, bytes) = (named(&module, "pointers"), named(&module, "bytes"));
    assert_eq!((pointers.bytes, &pointers.relocations[1]), (24, &whole));
    assert_eq!(bytes.relocations[1], Relocation { offset: 1, address_bytes: 1..2, ..whole });
    assert_eq!(bytes.initial[2], 0x12);
}

#[test]
fn declarations_and_aliases_resolve_to_the_definition() {
    let module = module(
        ".func f(.param .b32 early); .func g(.param .b32 a); .extern .global .u32 x[];
         .entry k() { call g, (1); call f, (2); }
         .func f(.param .b32 late) { ret; } .alias g, f; .global .u32 x[2];",
    );
    let calls = &module.functions[2].body.as_ref().unwrap().instructions;
    assert_eq!([calls[0].operands[0], calls[1].operands[0]], [Operand::Function(FunctionId(0)); 2]);
    assert!(module.functions.len() == 3 && module.functions[0].body.is_some());
    let variables: Vec<_> = module.variables.iter().map(|each| (&*each.name, each.bytes, each.is_extern)).collect();
    assert_eq!(variables, [("late", 4, false), ("a", 4, false), ("x", 8, false)]);
}

#[test]
fn headers_are_recorded() {
    let module = module(include_str!("valid/modern.ptx"));
    assert_eq!((module.version, module.target.as_deref()), (Some((8, 4)), Some("sm_90a")));
    assert_eq!(module.source_files[&1], r"C:\src\kernel.cu");
    let data = named(&module, "data");
    assert_eq!((data.is_pointer, data.align), (true, 8), "`.align` after `.ptr` describes the target");
    assert_eq!(data.pointee_space, Some(gpusim_ir::Space::Global));
    let (_, scalars) = module.kernels().next().unwrap();
    assert_eq!((scalars.bounds.max_block, scalars.bounds.min_blocks_per_sm), (Some([128, 2, 1]), Some(2)));
    let first = &scalars.body.as_ref().unwrap().instructions[..2];
    assert_eq!([first[0].position.source.unwrap().line, first[1].position.source.unwrap().line], [10, 20]);
}

#[test]
fn a_pasted_fragment_has_parameters_in_its_body_and_an_inferred_address_size() {
    for bits in [32, 64] {
        let module = module(&format!(
            ".entry k {{ .reg .u{bits} $a; .param .u{bits} p; .param .s32 n;
             .loc 14 3 0
             ld.param.u{bits} $a, [p]; st.global.u8 [$a+0], 1; exit; }}"
        ));
        assert_eq!((module.version, module.address_bits), (None, bits));
        assert_eq!(module.functions[0].parameters, [0, 1].map(|id| Parameter::Variable(VariableId(id))));
        let position = module.functions[0].body.as_ref().unwrap().instructions[0].position;
        assert_eq!(position, Position { line: 3, ..Position::default() });
    }
}
