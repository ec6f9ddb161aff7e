"""What the pages share: the shell and sidebar, state, and widgets."""
