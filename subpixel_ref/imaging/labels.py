def is_label_image(x): return False
