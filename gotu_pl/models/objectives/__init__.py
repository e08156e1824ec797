"""What training minimizes: losses, regularizers and symmetries."""
