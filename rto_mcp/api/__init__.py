"""One function for each thing a user does. The command line and the server both call these."""
