"""Users' tables and targets, read once into the form that learners see."""
