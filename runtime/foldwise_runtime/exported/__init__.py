"""What an exported script, notebook or package needs besides the operators. A run uses none of it."""
