"""Mixed graphs with inputs. They only plan: the checker certifies."""
