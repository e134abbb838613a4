"""Which families of models seal on each CUDA target."""
