"""`device="cuda"` on the host. What each test expects is what torch does with a card."""

import copy
import io
import threading

import gpusim
import numpy as np
import pytest

torch = pytest.importorskip("torch")
CARD = torch.device("cuda", 0)


@pytest.fixture(autouse=True)
def device():
    with gpusim.activate() as own:
        yield own


def test_the_card_is_the_configs_until_the_activation_ends():
    assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
    with gpusim.activate(gpusim.Config("sm_80", sms=7)):
        assert torch.cuda.get_device_properties(0).multi_processor_count == 7
    assert torch.cuda.get_device_properties(0).multi_processor_count == 132
    gpusim.deactivate()
    assert not torch.cuda.is_available()


def test_tensors_know_their_side():
    on_card, on_host = torch.ones(2, device="cuda"), torch.ones(2)
    made = [on_card + 1, on_card.new_zeros(1), on_host.to(on_card), on_host.to(0), torch.cat([on_card]), on_card[1:]]
    assert [tensor.device for tensor in made] == [CARD] * 6
    made = [on_host + 1, on_card.cpu(), torch.from_numpy(np.ones(1)), torch.zeros_like(on_card, device="cpu")]
    assert not any(tensor.is_cuda for tensor in made)
    with torch.device("cuda"):
        assert torch.ones(1).is_cuda and not torch.ones(1, device="cpu").is_cuda
    with pytest.raises(gpusim.ArgumentError, match="one simulated GPU"):
        torch.ones(1, device="cuda:1")


@pytest.mark.parametrize(
    "move",
    [lambda x: x.cuda(), lambda x: x.to("cuda"), lambda x: x.to(device=CARD), lambda x: torch.as_tensor(x, device=0)],
)
def test_a_move_copies_exactly_when_it_changes_sides(move):
    array = np.zeros(2)
    on_card = move(torch.from_numpy(array))
    back = on_card.cpu()
    move(on_card).add_(1)
    assert (array.tolist(), back.tolist(), on_card.tolist()) == ([0, 0], [0, 0], [1, 1])
    back.cpu().add_(2)
    assert back.tolist() == [2, 2]


def test_a_model_trains():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.LayerNorm(8), torch.nn.Linear(8, 1)).to("cuda")
    optimizer, generator = torch.optim.Adam(model.parameters(), 0.02), torch.Generator(device="cuda").manual_seed(1)
    x = torch.randn(32, 4, device="cuda", generator=generator)
    data, losses = torch.utils.data.DataLoader(x.cpu(), batch_size=32), []
    for _ in range(30):
        batch = next(iter(data)).pin_memory().cuda(non_blocking=True)
        with torch.cuda.stream(torch.cuda.Stream()), torch.autocast("cuda", torch.bfloat16):
            predicted = model(batch)
        losses.append((predicted[:, 0] - batch.sum(1)).square().mean())
        optimizer.zero_grad()
        losses[-1].backward()
        optimizer.step()
    assert predicted.dtype == torch.bfloat16 and losses[-1] < losses[0] / 4
    assert all(weight.is_cuda and weight.grad.is_cuda for weight in model.parameters())
    saved = io.BytesIO()
    torch.save(copy.deepcopy(model).state_dict(), saved)
    saved.seek(0)
    loaded = torch.load(saved, map_location="cuda")["0.weight"]
    assert loaded.is_cuda and torch.equal(loaded, model[0].weight)


def test_a_module_is_on_the_host_until_it_is_moved():
    model = torch.nn.Linear(2, 2)
    assert not model.weight.is_cuda and not model(torch.ones(2)).is_cuda
    assert model.cuda().weight.is_cuda and torch.nn.Linear(2, 2, device="cuda").weight.is_cuda


def test_a_move_gives_the_layout_that_it_is_asked_for():
    moved = torch.ones(2, 3, 4, 5).cuda(non_blocking=True, memory_format=torch.channels_last)
    assert moved.is_cuda and moved.stride() == (60, 1, 15, 3)


def test_autocast_tells_its_type_and_casts_a_functions_inputs():
    class Copy(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=torch.float16)
        def forward(context, x):
            assert not torch.is_autocast_enabled()
            return x.clone()

    x = torch.ones(2, device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        assert Copy.apply(x).dtype == torch.float16
        assert torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda") == torch.bfloat16
    assert not torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda") == torch.float16
    assert Copy.apply(x).dtype == torch.float32


def test_an_operator_runs_its_code_for_the_side_that_its_tensors_are_on():
    @torch.library.custom_op("gpusim_test::side", mutates_args=())
    def side(x: torch.Tensor) -> torch.Tensor:
        return torch.zeros(1)

    @side.register_kernel("cuda")
    def _(x):
        assert x.is_cuda
        return torch.ones(1, device="cuda")

    @torch.library.custom_op("gpusim_test::only", mutates_args=(), device_types="cuda")
    def only(x: torch.Tensor) -> torch.Tensor:
        return x + 1

    on_card = torch.ones(1, device="cuda")
    assert (side(on_card).item(), side(on_card.cpu()).item(), only(on_card).item()) == (1, 0, 2)
    gpusim.deactivate()
    assert side(on_card).item() == 0


def test_other_threads_have_the_card_too():
    seen = []
    thread = threading.Thread(target=lambda: seen.append(torch.ones(1, device="cuda").device))
    thread.start()
    thread.join()
    assert seen == [CARD]


def test_what_is_not_served_says_so():
    for call in (torch.cuda.CUDAGraph, torch.cuda.max_memory_allocated):
        with pytest.raises(gpusim.UnsupportedError, match="is not served"):
            call()


def test_what_was_refused_can_be_made_again_afterwards():
    with pytest.raises(gpusim.UnsupportedError, match="is not served"):
        torch.cuda.graph(None)
    gpusim.deactivate()
    assert isinstance(torch.cuda.graph.__new__(torch.cuda.graph, None), torch.cuda.graph)


def test_autocast_has_a_cards_rules_and_leaves_the_hosts_tensors():
    functional, x, on_host = torch.nn.functional, torch.full((64, 64), 2.0, device="cuda"), torch.ones(2, 2)
    recurrent = torch.nn.LSTM(64, 2).cuda()
    with torch.autocast("cuda"):
        half, classes = x @ x, torch.zeros(64, dtype=torch.long, device="cuda")
        assert (half.sum().item(), (half**2)[0, 0].item()) == (1 << 20, 1 << 16)
        wide = [half.softmax(0), functional.layer_norm(half, (64,)), functional.cross_entropy(half, classes)]
        wide += [half.norm(), torch.addcmul(half, half, x), on_host @ on_host]
        narrow = [half, half.sum(dtype=torch.half), half.softmax(0, torch.half), torch.atan2(half, half)]
        narrow += [
            torch.einsum("ij,jk", x, x),
            x.mv(x[0]),
            recurrent(x)[0],
            on_host.half().sum(),
            functional.pad(half, (1, 1), "reflect"),
        ]
        assert (x.double() @ x.double()).dtype == torch.float64 and classes.sum().dtype == torch.long
        with pytest.raises(RuntimeError, match="unsafe to autocast"):
            functional.binary_cross_entropy(x / 4, x / 4)
    assert [own.dtype for own in wide] == [torch.float32] * len(wide) and (x @ x).dtype == torch.float32
    assert [own.dtype for own in narrow] == [torch.half] * len(narrow)


def test_a_scaler_keeps_small_gradients():
    weight, scaler = torch.zeros(1, 1, device="cuda", requires_grad=True), torch.amp.GradScaler("cuda")
    optimizer = torch.optim.SGD([weight], 2.0**30)
    with torch.autocast("cuda"):
        loss = (torch.ones(1, 1, device="cuda") @ weight).sum() * 2.0**-30
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    assert weight.item() == -1


def test_a_tensor_is_not_lent_to_another_cuda_library():
    assert not hasattr(torch.ones(1), "__cuda_array_interface__")
    with pytest.raises(gpusim.UnsupportedError, match="another CUDA library"):
        _ = torch.ones(1, device="cuda").__cuda_array_interface__


def test_a_checkpoint_is_computed_again_under_its_autocast():
    from torch.utils.checkpoint import checkpoint

    weight = torch.ones(2, 2, device="cuda", requires_grad=True)
    with torch.autocast("cuda"):
        total = checkpoint(lambda x: (x @ x).sum(), weight, use_reentrant=False)
    total.backward()
    assert (weight.grad == 4).all()


def test_an_event_of_no_named_device_is_the_cards():
    start, end = torch.Event(enable_timing=True), torch.Event("cuda", enable_timing=True)
    start.record()
    end.record()
    assert start.elapsed_time(end) == 0 and isinstance(start, torch.Event)
