"""StationXML and QuakeML, which describe records rather than hold them."""
