"""What MSBuild, the build tool of Visual Studio, leaves in the intermediate folder of each project."""
