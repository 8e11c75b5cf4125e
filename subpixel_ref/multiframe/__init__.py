"""Numnonda & Andrews: the sensor, the energy and mean field annealing. Normative."""
