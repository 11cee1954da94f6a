"""Made-up values. They rest on the shape that many real values share, and on nothing else about them."""
