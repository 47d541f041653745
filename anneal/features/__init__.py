"""Side products, each whole in its own package. The core never imports them."""
