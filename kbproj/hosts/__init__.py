"""The programs that kbproj serves. A host brings sessions and calls, and leaves every decision to the features."""
