# A GPU that is not built in is three lines of its datasheet, and a model is its config.json.
# Both of these are invented. `servecast data show h200` prints every key that a GPU may have.
#
#   servecast predict --model examples/unlisted/config.json --hardware examples/unlisted/gpu.yaml
memory_gib: 48
memory_gb_per_second: 960
bf16_tflops: 364 # dense: halve a figure that is given "with sparsity"
