// Compiles CUDA source on standard input to PTX on standard output, with NVRTC and no GPU.
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  // Without fused multiply-adds, element-wise results round as they do on an x86-64 CPU.
  const char *options[] = {"--gpu-architecture=compute_60", "--std=c++17", "--fmad=false",
                           "-default-device", "-Ikernels/cuda"};
  char *source = NULL;
  size_t size = 0;
  nvrtcProgram program;
  if (getdelim(&source, &size, '\0', stdin) < 0 || nvrtcCreateProgram(&program, source, "kernels.cu", 0, NULL, NULL)) {
    fputs("usage: compile < kernels.cu > kernels.ptx\n", stderr);
    return 1;
  }
  int failed = nvrtcCompileProgram(program, sizeof options / sizeof *options, options) != NVRTC_SUCCESS;
  (failed ? nvrtcGetProgramLogSize : nvrtcGetPTXSize)(program, &size);
  char *text = calloc(size + 1, 1);
  (failed ? nvrtcGetProgramLog : nvrtcGetPTX)(program, text);
  fputs(text, failed ? stderr : stdout);
  return failed;
}
