# A front for CMake that first installs any system package that is missing.
#
#   make           build/tilework and build/tilework-bench
#   make demo      simulates an observation, images and cleans it, into build/demo/
#   make examples  runs the heat, wave and spots examples, into build/demo/
#   make test      builds and runs every test
#   make wheel     a self-contained Python wheel, in dist/
#   make packages  only installs those, as `pip install .` needs
#   make install   installs under PREFIX
#
# CMAKE_FLAGS passes options on, as in: make CMAKE_FLAGS=-DTILEWORK_CUDA=OFF

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
PYTHON ?= /usr/bin/python3
CMAKE_FLAGS ?=
# Machine code also runs on the later cards of its major version, and the last has PTX for new ones.
WHEEL_GPUS ?= 75-real;80-real;90-real;100-real;120

PACKAGES := g++ cmake ninja-build pkg-config libhwy-dev libfftw3-dev libcfitsio-dev libpng-dev \
            libstb-dev zlib1g-dev libcli11-dev libfmt-dev nlohmann-json3-dev \
            libtiff-dev casacore-dev libboost-dev
BENCH_PACKAGES := libbenchmark-dev libzfp-dev
# Debian 13 has no segyio, with which some tests read what we write.
TEST_PACKAGES := libgtest-dev libgmock-dev librapidcheck-dev python3-pytest python3-astropy \
                 python3-pil python3-scipy optional:python3-segyio python3-tifffile python3-casacore wsclean hdf5-tools \
                 python3-dev python3-venv libopenmpi-dev openmpi-bin time

CONFIGURE = cmake -S . -B $(BUILD) -G Ninja -DTILEWORK_EXAMPLES=ON -DTILEWORK_UNITY=ON
WITH_ALL = -DTILEWORK_BENCH=ON -DTILEWORK_NEEDS_GPU=OFF
COMPILE = cmake --build $(BUILD) --parallel $(JOBS)

# A radio galaxy with two lobes, a faint halo, and some point sources.
DEMO_SKY := --source=0deg,0deg,0.1,0 --source=3arcmin,150arcsec,1,-0.8 \
            --source=-4arcmin,100arcsec,0.05,0.5 --source=-130arcsec,-250arcsec,0.005,-1 \
            --gaussian=60arcsec,25arcsec,0.6,45arcsec,25arcsec,65deg,-0.9 \
            --gaussian=-65arcsec,-30arcsec,0.4,50arcsec,28arcsec,70deg,-1.1 \
            --gaussian=85arcsec,36arcsec,0.06,8arcsec,6arcsec,0deg,-0.6 \
            --gaussian=150arcsec,-3arcmin,0.15,80arcsec,80arcsec,0deg,-1.3

.PHONY: all packages configure demo examples test wheel install clean
.NOTPARALLEL:

all: configure
	$(COMPILE) --target tilework_cli tilework-bench

packages:
	@scripts/install-packages $(PACKAGES) python3-dev python3-venv

configure:
	@scripts/install-packages $(PACKAGES) $(BENCH_PACKAGES)
	$(CONFIGURE) $(WITH_ALL) $(CMAKE_FLAGS)

demo:
	@scripts/install-packages $(PACKAGES)
	$(CONFIGURE) -DTILEWORK_NEEDS_GPU=ON $(CMAKE_FLAGS)
	$(COMPILE) --target tilework_cli
	@mkdir -p $(BUILD)/demo
	$(BUILD)/tilework simulate -o $(BUILD)/demo/obs.uvfits --channels 8 --bandwidth 0.5 --noise 0.02 \
	  $(DEMO_SKY)
	$(BUILD)/tilework image $(BUILD)/demo/obs.uvfits -o $(BUILD)/demo/sky.fits \
	  --size 512 --cell 1.5arcsec --weight briggs --clean --png $(BUILD)/demo/sky.png

examples: configure
	$(COMPILE) --target heat wave spots
	@mkdir -p $(BUILD)/demo
	$(BUILD)/heat $(BUILD)/demo/heat.png
	$(BUILD)/wave $(BUILD)/demo/wave.png
	$(BUILD)/spots $(BUILD)/demo/spots.png

test:
	@scripts/install-packages $(PACKAGES) $(BENCH_PACKAGES) $(TEST_PACKAGES)
	$(CONFIGURE) $(WITH_ALL) $(CMAKE_FLAGS) -DTILEWORK_TESTS=ON -DPython3_EXECUTABLE=$(PYTHON)
	$(COMPILE)
	$(if $(TILEWORK_DATA),TILEWORK_DATA="$$(realpath -m "$$TILEWORK_DATA")") \
	  ctest --test-dir $(BUILD) --output-on-failure --no-tests=error
	@[ -n "$$TILEWORK_DATA" ] || echo "TILEWORK_DATA is not set, so real data were skipped."

wheel: packages
	$(PYTHON) -m venv --clear $(BUILD)/wheel/tools
	$(BUILD)/wheel/tools/bin/pip install --quiet -r scripts/wheel-requirements.txt
	rm -f $(BUILD)/wheel/*.whl
	CUDAARCHS="$(WHEEL_GPUS)" CMAKE_ARGS="-DTILEWORK_CASACORE=ON $(CMAKE_FLAGS)" \
	  CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BUILD)/wheel/tools/bin/pip wheel . --verbose --no-deps \
	  --no-build-isolation --config-settings=build-dir=$(BUILD)/wheel/build --wheel-dir $(BUILD)/wheel
	$(BUILD)/wheel/tools/bin/python scripts/bundle_wheel.py $(BUILD)/wheel/*.whl dist

install: configure
	$(COMPILE) --target tilework_cli
	cmake --install $(BUILD) --prefix "$(PREFIX)"

clean:
	rm -rf $(BUILD)
