"""Maps that a kernel builds or edits by `tensormap.replace`, and then loads by."""

from case import Case, Json

from families import copies, maps

# tensormap.replace numbers f32.ftz, f64 and bf16 in another order than the driver.
PTX_ELEMENTS = (0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 8, 11, 12)
FIRST_TF32 = 11


def edits(case: Case, fields: Json) -> list[tuple[str, str]]:
    """Each field and its operands. Sizes and strides come from registers or from immediates."""
    case.pointer("tensor", fields["buffer"], fields["offset"])
    result = [("global_address", "tensor"), ("rank", str(len(fields["dims"]) - 1))]
    lists = {"box_dim": "box", "global_dim": "dims", "global_stride": "strides", "element_stride": "element_strides"}
    in_registers = case.rng.random() < 0.7
    for name, key in lists.items():
        for ordinal, value in enumerate(fields[key]):
            if in_registers:
                case.scalar(f"{name}{ordinal}", value, 64 if key == "strides" else 32)
            result.append((name, f"{ordinal}, {f'{name}{ordinal}' if in_registers else value}"))
    constants = {"interleave_layout": "interleave", "swizzle_mode": "swizzle", "fill_mode": "fill"}
    result += [(name, str(fields[key])) for name, key in constants.items()]
    result.append(("elemtype", str(PTX_ELEMENTS[fields["element"]])))
    case.rng.shuffle(result)
    return result


def build(case: Case, fields: Json, is_in_shared: bool, is_from_zeros: bool) -> str:
    """Thread 0 makes a map of `fields`, which the first warp publishes at `map`."""
    maps.add_tensor(case, fields)
    storage = case.buffer(256, keep=0)
    case.buffers[storage]["holds_address"] = True
    case.pointer("map", storage, case.rng.choice([0, 128]))
    space, target = ("shared::cta", "r3") if is_in_shared else ("global", "map")
    lines = ["add.u32 r3, barrier, 128;", "mov.b64 d1, 0;"]
    if not is_from_zeros:
        # ptxas never clears the bit that makes f32 into tf32, so the old map does not have it.
        old = maps.random_map(case.rng, element=case.rng.randrange(FIRST_TF32))
        case.tensor_map("old", {**old, "buffer": fields["buffer"]})
    for offset in range(0, 128, 8):
        if not is_from_zeros:
            lines.append(f"ld.param.b64 d1, [old_param + {offset}];")
        lines.append(f"@leader st.{space}.b64 [{target} + {offset}], d1;")
    modifier = f".{space}"
    if case.rng.random() < 0.25:
        lines.append("cvt.u64.u32 d2, r3;\ncvta.shared.u64 d2, d2;" if is_in_shared else "cvta.global.u64 d2, map;")
        modifier, target = "", "d2"
    for name, operands in edits(case, fields):
        bits = 64 if name in ("global_address", "global_stride") else 32
        lines.append(f"@leader tensormap.replace.tile.{name}{modifier}.b1024.b{bits} [{target}], {operands};")
    if is_in_shared:
        publish = "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
        lines += ["bar.sync 0;", "setp.lt.u32 p, thread, 32;", f"@p {publish} [map], [r3], 128;", "bar.sync 0;"]
    else:
        lines.append("@leader fence.proxy.tensormap::generic.release.gpu;")
    lines.append("@leader fence.proxy.tensormap::generic.acquire.gpu [map], 128;\n")
    return "\n".join(lines)


def replace(case: Case, number: int) -> Case:
    fields = maps.random_map(case.rng)
    first = build(case, fields, is_in_shared=number % 2 == 0, is_from_zeros=number % 4 < 2)
    return copies.load(case, fields, copies.random_corner(case.rng, fields, is_store=False), False, first=first)


def bad_replace(case: Case, number: int) -> Case:
    """A map that the driver would have refused."""
    fields = maps.random_map(case.rng, element=2)
    while fields["interleave"] or len(fields["dims"]) != 2:
        fields = maps.random_map(case.rng, element=2)
    rows = fields["box"][1]
    faults: list[Json] = [{"box": [3, rows]}, {"box": [16, rows], "swizzle": 1}, {"fill": 1}, {"interleave": 1}]
    fields.update(faults[number % 4])
    return copies.load(case, fields, [0, 0], False, first=build(case, fields, is_in_shared=True, is_from_zeros=True))
