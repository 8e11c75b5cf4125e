NOTHING = "No objects were found: nothing stands clear of the noise."
def notes(start, fit): return () if fit else (NOTHING,)
def reversible(start): return False
