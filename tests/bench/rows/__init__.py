"""The measurements. Each module has one `measure`."""
