# SPDX-License-Identifier: GPL-2.0-only

VERSION := 0.1.0

BUILD ?= build
PREFIX ?= /usr/local
ARCH ?= $(shell uname -m)
VMLINUX_BTF ?= /sys/kernel/btf/vmlinux

CLANG ?= clang
BPFTOOL ?= $(shell PATH="$$PATH:/usr/sbin" command -v bpftool || echo bpftool)
PROTOC ?= protoc
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

PKG_CONFIG ?= pkg-config
ifdef SYSROOT
PKG_CONFIG := PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
	PKG_CONFIG_LIBDIR=$(subst $() ,:,$(wildcard $(SYSROOT)/usr/lib/*/pkgconfig) \
	$(SYSROOT)/usr/share/pkgconfig) $(PKG_CONFIG)
endif

LIBRARIES := glib-2.0 gnutls json-c libbpf libcap libcurl libdw libelf libmicrohttpd \
	liblzma libprotobuf-c libseccomp libsystemd libzstd zlib

# Asked on first use, so that the targets that install the libraries can start without them.
LIB_CFLAGS = $(eval LIB_CFLAGS := \
	$(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(LIBRARIES))))$(LIB_CFLAGS)
LIB_LDLIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm

# It is loaded on demand, and its name depends on the TLS library that it was built with.
LIBCURL_SONAME = $(shell readelf -d "$$($(CC) -print-file-name=libcurl.so)" | \
	sed -n 's/.*SONAME.*\[\(.*\)\]/\1/p')

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wvla -Wno-unused-parameter \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
USER_CFLAGS = -std=gnu11 -D_GNU_SOURCE -DSKIDLESS_VERSION='"$(VERSION)"' -Iinclude -Iuser \
	-isystem $(BUILD)/generated $(LIB_CFLAGS) $(WARNINGS)

BPF_ARCH_x86_64 := x86
BPF_ARCH_aarch64 := arm64
BPF_ARCH_riscv64 := riscv
# Kernels from 6.19 on embed tagged structures anonymously, and so does their vmlinux.h.
BPF_CFLAGS = -target bpf -mcpu=v2 -O2 -g -fms-extensions -Wall $(if $(WERROR),-Werror) \
	-D__TARGET_ARCH_$(or $(BPF_ARCH_$(ARCH)),$(ARCH)) -Iinclude -isystem $(BUILD)/generated \
	$(if $(SYSROOT),-idirafter $(SYSROOT)/usr/include)

SOURCES := $(wildcard user/*/*.c)
MESSAGES := $(patsubst %.proto,$(BUILD)/generated/%.pb-c,$(notdir $(wildcard user/*/*.proto)))
MODULE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out user/cli/main.c,$(SOURCES))) \
	$(MESSAGES:=.o)

Q := $(if $(V),,@)
say = $(if $(V),,@printf '  %-8s %s\n' $(1) $@)

.PHONY: all run install uninstall clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/skidless

run:
	@scripts/install-packages build lib
	@$(MAKE) --no-print-directory -j$$(nproc) all
	exec $(BUILD)/skidless run $(ARGS)

install: $(BUILD)/skidless
	install -D -m 755 $< "$(DESTDIR)$(PREFIX)/bin/skidless"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/skidless"

clean:
	rm -rf $(BUILD)

$(BUILD)/skidless: $(BUILD)/user/cli/main.o $(BUILD)/modules.a
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIB_LDLIBS)

$(BUILD)/modules.a: $(MODULE_OBJECTS)
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) qcs $@ $^

define compile
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(USER_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
endef

$(BUILD)/%.o: %.c Makefile $(MESSAGES:=.h) | $(BUILD)/generated/vmlinux.h
	$(compile)

$(MESSAGES:=.o): %.o: %.c
	$(compile)

vpath %.proto $(wildcard user/*)
$(BUILD)/generated/%.pb-c.c $(BUILD)/generated/%.pb-c.h: %.proto | $(BUILD)/generated/vmlinux.h
	$(call say,PROTO)
	$(Q)$(PROTOC) -I$(<D) --c_out=$(@D) $<

$(BUILD)/user/fleet/libcurl.o $(BUILD)/user/fleet/libcurl.tidy: \
	private USER_CFLAGS += -DLIBCURL_SONAME='"$(LIBCURL_SONAME)"'
$(BUILD)/user/export/flame.o: $(wildcard user/export/*.css user/export/*.js)
$(BUILD)/user/page/page.o: $(wildcard $(addprefix user/page/*.,html css js))
$(BUILD)/user/program/program.o: $(patsubst %,$(BUILD)/generated/%.skel.h,live replay \
	$(if $(filter x86_64,$(ARCH)),direct))
$(BUILD)/user/program/queries.o: $(BUILD)/generated/queries.skel.h

$(BUILD)/%.bpf.o: %.bpf.c Makefile $(BUILD)/generated/vmlinux.h
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_CFLAGS) -MMD -MP -MT $@ -MF $(@:.o=.d) -c -o $@.full $<
	$(Q)$(BPFTOOL) gen object $@ $@.full # leaves the DWARF behind

define skeleton
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen skeleton $< name $(basename $(basename $(@F)))_bpf > $@
endef

$(BUILD)/generated/%.skel.h: $(BUILD)/bpf/%.bpf.o
	$(skeleton)

# The first step of every build, and so the place to say what is missing.
$(BUILD)/generated/vmlinux.h: $(if $(filter /sys/%,$(VMLINUX_BTF)),,$(wildcard $(VMLINUX_BTF)))
	@command -v $(CLANG) >/dev/null && command -v $(BPFTOOL) >/dev/null && \
		command -v $(PROTOC) >/dev/null && $(PKG_CONFIG) --exists $(LIBRARIES) || \
		{ echo "Build tools or libraries are missing:" \
		"run 'sudo scripts/install-packages build lib'." >&2; exit 1; }
	@test -r $(VMLINUX_BTF) || { echo "No BTF at $(VMLINUX_BTF): set VMLINUX_BTF to a" \
		"vmlinux built with CONFIG_DEBUG_INFO_BTF." >&2; exit 1; }
	$(call say,BTF)
	@mkdir -p $(@D)
	$(Q)$(BPFTOOL) btf dump file $(VMLINUX_BTF) format c > $@

include $(wildcard deploy/*.mk tests/*.mk tests/*/*.mk)
-include $(wildcard $(BUILD)/bpf/*.d $(BUILD)/user/*/*.d $(BUILD)/tests/*/*.d)
