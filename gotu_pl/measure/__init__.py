"""What a function does on a task: losses, coefficients and spectra. Nothing here loads Lightning."""
