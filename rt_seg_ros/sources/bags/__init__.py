"""The files that bags are made of. `sources.bag` reads them as one recording."""
