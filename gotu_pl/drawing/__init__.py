"""What the figures of runs and of studies share. It takes plain values, and knows neither runs nor studies."""
