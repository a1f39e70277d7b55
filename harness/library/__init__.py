"""The library: finished members, other people's predictions and past submissions, used without fitting."""
