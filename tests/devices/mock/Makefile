# Builds libcuda.so in the current folder: make -f tests/devices/mock/Makefile
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
KERNELS := $(HERE)../../../kernels
CXXFLAGS += -std=c++17 -O1 -fPIC -ffp-contract=off -fno-strict-aliasing -fwrapv -w
OBJECTS := $(patsubst $(KERNELS)/%.cu,%.cu.o,$(wildcard $(KERNELS)/*.cu)) blocks.o driver.o textures.o

libcuda.so: $(OBJECTS)
	$(CXX) $(CXXFLAGS) -shared -Wl,-Bsymbolic,-z,nodelete -o $@ $^ -ldl

# Each file gets a namespace, since two may give one name to different things.
%.cu.o: $(KERNELS)/%.cu $(wildcard $(KERNELS)/*.cuh) $(HERE)host.h
	printf 'namespace in_$* {\n#include "$<"\n}' | $(CXX) $(CXXFLAGS) -include $(HERE)host.h -x c++ -c -o $@ -

%.o: $(HERE)%.cpp $(HERE)host.h
	$(CXX) $(CXXFLAGS) -c -o $@ $<
