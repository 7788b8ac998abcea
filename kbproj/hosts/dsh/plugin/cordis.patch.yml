- insert:
    - id: kbproj
      name: dsh-kbproj
