# Fails a pull request in which a kernel spills or gets slower. It needs no GPU.
# Copy it to .github/workflows/gpusim.yml, and edit `env`.
name: gpusim
on: pull_request

permissions:
  contents: read

env:
  # The repository that you get gpusim from. With a full commit hash, pip builds it once and caches the wheel.
  SIMULATOR: git+https://github.com/OWNER/gpusim@COMMIT
  # A .cu or PTX file, and the launch file that runs its kernels.
  KERNELS: saxpy.cu
  LAUNCH: saxpy.ron
  GPU: sm_90
  # With ptxas, spills are exactly the card's. Write `builtin` for a GPU before sm_75 or after sm_90.
  GPUSIM_COMPILER: ptxas

jobs:
  kernels:
    # This image has Rust, which builds gpusim, and clang, which compiles a .cu file.
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          path: new
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: old
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip
          cache-dependency-path: new/.github/workflows/gpusim.yml
      - name: Install gpusim, ptxas and nvdisasm
        run: pip install "gpusim[ptxas] @ $SIMULATOR"

      - name: No kernel spills
        run: gpusim inspect "new/$KERNELS" --config "$GPU" --require 'registers.spill_store_bytes==0'
      # Both sides get the same launch and the same tools, so there is no saved baseline to keep up to date.
      - name: Time the base branch
        run: gpusim run "old/$KERNELS" --launch "new/$LAUNCH" --config "$GPU" --json > baseline.json
      - name: No launch gets slower
        run: gpusim run "new/$KERNELS" --launch "new/$LAUNCH" --config "$GPU" --baseline baseline.json --tolerance 2
