"""From an ensemble to estimates and a verdict. Nothing here touches a file."""
