"""The domains beyond the cube. Their coordinates are independent, so their bases are products of those of one."""
