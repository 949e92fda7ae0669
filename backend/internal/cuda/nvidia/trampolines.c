//go:build cuda

// Each CUDA function that the program names is defined here as a jump through a
// slot, so the program starts with none of NVIDIA's libraries. The definitions are
// hidden, or the real libraries would call them in place of each other.
#include <dlfcn.h>
#include <stddef.h>

#if !defined(__linux__) || !defined(__x86_64__)
#error "the CUDA backend needs Linux on x86-64"
#endif

#define HIDDEN __attribute__((visibility("hidden")))

// What a function returns until it is bound: each library's NOT_INITIALIZED.
static int unbound_driver(void) { return 3; }
static int unbound_blas(void) { return 1; }
static int unbound_solver(void) { return 1; }

#define SYMBOL(library, name)                                                                                          \
  HIDDEN void *slot_##name = unbound_##library;                                                                        \
  __asm__(".pushsection .text\n"                                                                                       \
          ".globl " #name "\n"                                                                                         \
          ".hidden " #name "\n"                                                                                        \
          ".type " #name ", @function\n" #name ": jmp *slot_" #name "(%rip)\n"                                         \
          ".popsection");
#include "symbols.h"
#undef SYMBOL

// Binds the functions of each library that is given.
void bind_symbols(void *driver, void *blas, void *solver) {
  void *found;
#define SYMBOL(library, name)                                                                                          \
  if (library && (found = dlsym(library, #name))) slot_##name = found;
#include "symbols.h"
}

// gorgonia.org/cu calls this as the program starts, and exits if it fails.
HIDDEN int cuInit(unsigned flags) { return 0; }

// Calls the real cuInit.
int start_driver(void *driver) {
  int (*start)(unsigned) = dlsym(driver, "cuInit");
  return start ? start(0) : unbound_driver();
}
